"""The chapter's methods and their controls, each wired together from the layers below."""
