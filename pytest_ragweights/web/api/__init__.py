"""The scoring API: one answer at a time, waited for or as a job, alone or in a session."""
