"""Slice files and result files, as users and MQT Debugger write them."""
