"""The former name of `display.Display`."""

from .display import Display

Look = Display
