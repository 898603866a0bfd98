"""Amazon Braket: QPUs, managed simulators and the local simulator."""
