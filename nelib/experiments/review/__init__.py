"""The chapter's review: five kinds of memory on one task (lesson 14)."""
