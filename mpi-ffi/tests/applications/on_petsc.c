/* Solves Poisson's equation on a square grid, with the solver that the options name, for a
 * right-hand side that was made from a known solution. */
#include <petscdmda.h>
#include <petscksp.h>

static PetscErrorCode fill_laplacian(DM grid, Mat matrix)
{
    DMDALocalInfo part;
    PetscFunctionBeginUser;
    PetscCall(DMDAGetLocalInfo(grid, &part));
    for (PetscInt j = part.ys; j < part.ys + part.ym; j++)
        for (PetscInt i = part.xs; i < part.xs + part.xm; i++) {
            /* PETSc drops the points that lie outside. */
            MatStencil star[] = {{.i = i, .j = j},     {.i = i - 1, .j = j}, {.i = i + 1, .j = j},
                                 {.i = i, .j = j - 1}, {.i = i, .j = j + 1}};
            PetscScalar weights[] = {4, -1, -1, -1, -1};
            PetscCall(MatSetValuesStencil(matrix, 1, star, 5, star, weights, INSERT_VALUES));
        }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
    DM grid;
    Mat matrix;
    Vec known, right, found;
    KSP solver;
    PetscInt iterations;
    PetscReal error;

    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED, DMDA_STENCIL_STAR,
                           129, 129, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &matrix));
    PetscCall(fill_laplacian(grid, matrix));
    PetscCall(DMCreateGlobalVector(grid, &known));
    PetscCall(VecDuplicate(known, &right));
    PetscCall(VecDuplicate(known, &found));
    PetscCall(VecSetRandom(known, NULL));
    PetscCall(MatMult(matrix, known, right));

    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetDM(solver, grid));
    PetscCall(KSPSetDMActive(solver, KSP_DMACTIVE_ALL, PETSC_FALSE));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetTolerances(solver, 1e-10, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
    PetscCall(KSPSetErrorIfNotConverged(solver, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, right, found));
    PetscCall(KSPGetIterationNumber(solver, &iterations));
    PetscCall(VecAXPY(found, -1, known));
    PetscCall(VecNorm(found, NORM_INFINITY, &error));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %d iterations, error %g\n", error < 1e-7 ? "ok" : "WRONG",
                          (int)iterations, (double)error));

    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&found));
    PetscCall(VecDestroy(&right));
    PetscCall(VecDestroy(&known));
    PetscCall(MatDestroy(&matrix));
    PetscCall(DMDestroy(&grid));
    return PetscFinalize();
}
