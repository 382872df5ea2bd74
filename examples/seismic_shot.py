"""A shot over three layers, under a free surface. Writes a line of receivers' record, time downwards."""

import numpy as np
from PIL import Image

import volkit as vk

depth = 10.0 * np.arange(50)
speeds = np.select([depth < 180, depth < 360], [1500, 2200], 3200).astype(np.float32)
velocity = np.broadcast_to(speeds[:, None, None], (50, 16, 120))

line = vk.Receiver("u", [(20, 75, x) for x in np.linspace(0, 1190, 400)])
model = vk.models.Acoustic(velocity, spacing=10.0, absorbing=12, free_surface="z-", receivers=[line])
steps = round(0.8 / model.dt)
model.shoot((20, 75, 300), vk.models.ricker(15, model.dt, steps))
model.step(steps, progress=True)

record = line.traces / np.percentile(abs(line.traces), 97)
Image.fromarray((127.5 * (1 + record.clip(-1, 1))).astype(np.uint8)).save("shot.png")
