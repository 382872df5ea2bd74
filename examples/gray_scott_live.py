"""Patterns grow, live and in stereo: in a window, or else in a browser. Closing that stops nothing."""

from PIL import Image

import volkit as vk

model = vk.models.GrayScott((64, 64, 64))
look = {"mode": "iso", "iso": 0.2, "stereo": "sbs"}

viewer = vk.view(model["v"], block=False, **look)
model.step(2500, every=10, callback=lambda now: viewer.update(now["v"]))

# As it has been turned meanwhile.
Image.fromarray(vk.render(model["v"], viewer.scene, size=(960, 480))).save("gray_scott.png")
