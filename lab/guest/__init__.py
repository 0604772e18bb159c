"""Files that are sent into the guest. None of them runs on the machine that holds the lab."""
