"""Evidence about subtypes: survival, associations, stability, markers and biology."""
