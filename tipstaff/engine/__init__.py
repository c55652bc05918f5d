"""Rules and plug-ins, their dispatch, and waivers."""
