"""Reads VTKHDF with VTK's own reader. Without VTK, a module that imports this is skipped."""

import pytest

vtk_hdf = pytest.importorskip("vtkmodules.vtkIOHDF")
vtk_numpy = pytest.importorskip("vtkmodules.util.numpy_support")
Pipeline = pytest.importorskip("vtkmodules.vtkCommonExecutionModel").vtkStreamingDemandDrivenPipeline


def read_by_vtk(path):
    """Returns the image at each of the file's times, or at None if it has none."""
    reader, images = vtk_hdf.vtkHDFReader(file_name=str(path)), {}
    assert reader.CanReadFile(str(path))
    reader.UpdateInformation()
    for time in reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or [None]:
        assert reader.UpdateTimeStep(time or 0)
        images[time] = reader.GetOutput().NewInstance()
        images[time].DeepCopy(reader.GetOutput())
    return images


def values(image, name="volume"):
    """Returns an array of points as (z, y, x), followed by its components if it has several."""
    flat = vtk_numpy.vtk_to_numpy(image.GetPointData().GetArray(name))
    return flat.reshape(*image.GetDimensions()[::-1], *flat.shape[1:])
