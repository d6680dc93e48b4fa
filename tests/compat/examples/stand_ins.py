"""Runs a script with stand-ins for Blender and FreeCAD, and then plays their event loops.

tests/hosts runs today's examples in the real programs.
"""

import runpy
import sys
import time
from unittest.mock import MagicMock

bpy, freecad, pyside = MagicMock(), MagicMock(), MagicMock()
bpy.app.version_string = "3.4"
bpy.types.Operator = bpy.types.Panel = object
bpy.context.view_layer.objects.active.name = "Cube"
freecad.ActiveDocument = None
sys.modules.update(bpy=bpy, FreeCAD=freecad, PySide=pyside)

script = runpy.run_path(sys.argv[1])
notifier = pyside.QtCore.QSocketNotifier.return_value
registered = bpy.app.timers.register.call_args_list + notifier.activated.connect.call_args_list
while True:
    for registration in registered:
        registration.args[0]()
    time.sleep(0.01)
