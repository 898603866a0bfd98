"""What a calibration implies for a circuit: its timing, its faults and its floor."""
