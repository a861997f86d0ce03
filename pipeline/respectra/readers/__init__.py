"""Every input format behind one contract, so that format quirks stop here."""
