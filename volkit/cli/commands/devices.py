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
        can = runtime_of(device).capabilities
        images = "read, write" if can.image_writes else "read" if can.images else "no"
        sizes = (f"{size / 2**30:.3g} GiB" for size in (can.memory, can.max_alloc))
        rows.append(
            (
                str(number),
                device.name,
                device.kind,
                device.driver,
                *sizes,
                images,
                "yes" if can.fp64 else "no",
            )
        )
    print_table(("#", "device", "kind", "driver", "memory", "allocation", "3D images", "float64"), rows)
    for fault in selection.faults():
        click.echo(f"Left out: {printable(fault)}", err=True)
