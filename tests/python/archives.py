"""Files of named arrays, written by the libraries that users write them with."""

import io
import json
import tarfile

import numpy as np
import pytest


def write_safetensors(path, arrays):
    save_file = pytest.importorskip("safetensors.numpy").save_file
    save_file({name: np.array(x, order="C") for name, x in arrays.items()}, path, {"format": "np"})


def write_shards(path, arrays):
    path.mkdir()
    shards = {name: f"model-{i % 2}.safetensors" for i, name in enumerate(arrays)}
    for shard in set(shards.values()):
        write_safetensors(path / shard, {k: x for k, x in arrays.items() if shards[k] == shard})
    index = {"metadata": {"total_size": 0}, "weight_map": shards}
    (path / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))
    (path / "config.json").write_text("{}")


def write_folder(path, arrays):
    for name, x in arrays.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(path / f"{name}.npy", x)


def write_hdf5(path, arrays, **options):
    with pytest.importorskip("h5py").File(path, "w") as file:
        for name, x in arrays.items():
            file.create_dataset(name, data=x, **(options if x.ndim and x.size else {}))


def write_netcdf(path, arrays):
    with pytest.importorskip("netCDF4").Dataset(path, "w") as file:
        for name, x in arrays.items():
            axes = [file.createDimension(f"d{len(file.dimensions)}", n).name for n in x.shape]
            file.createVariable(name, x.dtype, axes)[...] = x


WRITERS = {
    "a.safetensors": write_safetensors,
    "shards": write_shards,
    "stored.npz": lambda path, arrays: np.savez(path, **arrays),
    "deflated.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "folder": write_folder,
    "plain.h5": write_hdf5,
    "chunked.h5": lambda path, arrays: write_hdf5(path, arrays, compression="gzip", shuffle=True),
    "a.nc": write_netcdf,
}


def written(folder, form, arrays):
    pytest.importorskip("lanefold._files")
    folder.mkdir(exist_ok=True)
    WRITERS[form](folder / form, arrays)
    return folder / form


def write_sigmf(path, recordings, form=tarfile.PAX_FORMAT):
    """Each recording is its SigMF type and its samples."""
    with tarfile.open(path, "w", format=form) as archive:
        for name, (datatype, samples) in recordings.items():
            facts = {"global": {"core:datatype": datatype, "core:sample_rate": 8000}}
            for kind, data in (("data", samples.tobytes()), ("meta", json.dumps(facts).encode())):
                member = tarfile.TarInfo(f"{name}/{name}.sigmf-{kind}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return path
