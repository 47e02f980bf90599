"""The evolvable neural Turing machine (Section 12.3.4)."""
