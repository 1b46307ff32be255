from hypothesis import settings

from app.compute.resources import keep_blas_serial

# Compiling a kernel would pass any deadline.
settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")
keep_blas_serial()
