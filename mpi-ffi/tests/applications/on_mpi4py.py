"""Objects, buffers, a window and a file, through mpi4py alone."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
ahead, behind = (rank + 1) % size, (rank - 1) % size
assert MPI.Get_library_version().startswith("Tutti")

letter = world.sendrecv({"from": rank, "text": "x" * 1_000_000}, ahead, source=behind)
assert letter == {"from": behind, "text": "x" * 1_000_000}
assert world.allgather(str(rank)) == [str(other) for other in range(size)]

values = array("d", range(1000))
world.Iallreduce(MPI.IN_PLACE, values).Wait()
assert values == array("d", range(0, 1000 * size, size))

mine, found = array("i", [rank]), array("i", [-1])
window = MPI.Win.Create(found, comm=world)
window.Fence()
window.Put(mine, ahead)
window.Fence()
window.Free()
assert found[0] == behind

mode = MPI.MODE_CREATE | MPI.MODE_RDWR | MPI.MODE_DELETE_ON_CLOSE
file = MPI.File.Open(world, "ranks", mode)
file.Set_atomicity(True)
file.Write_at_all(rank * mine.itemsize, mine)
world.Barrier()
file.Read_at_all(ahead * found.itemsize, found)
file.Close()
assert found[0] == ahead

try:
    world.send(None, size)
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_RANK
else:
    raise AssertionError("a rank that is not there was accepted")

if rank == 0:
    print(f"ok: {size} ranks")
