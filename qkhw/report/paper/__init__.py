"""Tables and text for a paper, from a run or from a study of splits."""
