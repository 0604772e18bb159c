"""Plays stories on a Debian guest that has no network device, and scores the investigator on what they leave."""
