"""The only code that speaks X to the desktop. Windows, input and selections use it through `interface`."""
