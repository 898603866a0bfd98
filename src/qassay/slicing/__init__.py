"""Cutting a program into runnable slices that test its assertions."""
