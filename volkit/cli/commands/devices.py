"""`volkit devices` lists the OpenCL devices and their capabilities."""

import click

import volkit as vk
from volkit.cli.output import print_table, printable


@click.command()
def devices() -> None:
    """List the OpenCL devices that work, best first."""
    from volkit.opencl.devices import selection
    from volkit.opencl.devices.device import runtime_of

    rows = []
    for number, device in enumerate(vk.devices() or [vk.Device()]):
        capabilities = runtime_of(device).capabilities
        images = "read, write" if capabilities.image_writes else "read" if capabilities.images else "no"
        sizes = (f"{size / 2**30:.3g} GiB" for size in (capabilities.memory, capabilities.max_alloc))
        rows.append(
            (
                str(number),
                device.name,
                device.kind,
                device.driver,
                *sizes,
                images,
                "yes" if capabilities.fp64 else "no",
            )
        )
    print_table(("#", "device", "kind", "driver", "memory", "allocation", "3D images", "float64"), rows)
    for failure in selection.failures():
        click.echo(f"Left out: {printable(failure)}", err=True)
