import signal

from hypothesis import settings

from nelib.run.backend.sharding import configure_devices

# Two devices on every machine, so that the tests cover the sharded evaluation that users' runs take.
configure_devices(2)
# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
