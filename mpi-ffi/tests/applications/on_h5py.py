"""Ranks write interleaved parts of an HDF5 file, which is then read with MPI and without."""

import h5py
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
expected = np.arange(240 * 300, dtype="f8").reshape(240, 300)
columns = np.s_[:, rank::size]
layouts = {
    "plain": {},
    "chunked": {"chunks": (32, 50)},
    "compressed": {"chunks": (60, 100), "compression": "gzip"},
}

with h5py.File("parallel.h5", "w", driver="mpio", comm=world) as file:
    file.attrs["ranks"] = size
    for name, layout in layouts.items():
        dataset = file.create_dataset(name, expected.shape, "f8", **layout)
        with dataset.collective:
            dataset[columns] = expected[columns]
    independent = file.create_dataset("independent", expected.shape, "f8")
    independent[columns] = expected[columns]

names = [*layouts, "independent"]
with h5py.File("parallel.h5", "r", driver="mpio", comm=world) as file:
    for name in names:
        dataset = file[name]
        with dataset.collective:
            assert np.array_equal(dataset[rank::size], expected[rank::size]), name

if rank == 0:
    with h5py.File("parallel.h5", "r") as file:
        assert file.attrs["ranks"] == size
        for name in names:
            assert np.array_equal(file[name], expected), name
    print("ok")
