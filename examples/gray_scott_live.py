"""Gray-Scott patterns grow, live and in stereo. Closing the window does not stop the run."""

from PIL import Image

import volkit as vk

model = vk.models.GrayScott((64, 64, 64))
look = {"mode": "iso", "iso": 0.2, "stereo": "sbs"}

try:
    viewer = vk.view(model["v"], block=False, **look)
except vk.VolkitError as error:
    print(error)
    model.step(2500)
else:
    model.step(2500, every=10, callback=lambda now: viewer.update(now["v"]))
    viewer.wait()

Image.fromarray(vk.render(model["v"], size=(960, 480), **look)).save("gray_scott.png")
