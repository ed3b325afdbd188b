"""The web console: scenarios, runs, weights and profiles, for the folder that is served."""
