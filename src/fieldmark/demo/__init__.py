"""The demo's drawn look-alikes."""
