"""Hooks for the devices that need them. A profile without `hooks` gets those of its device."""
