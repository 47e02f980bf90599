"""The figures of the lessons, in one module per topic: `from nelib.viz.lessons import entm as figures`."""
