"""The background process: the job loop, the schedule and one file per kind of job."""
