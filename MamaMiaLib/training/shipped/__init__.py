"""Making the models that ship with MamaMia."""
