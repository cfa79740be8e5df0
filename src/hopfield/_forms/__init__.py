"""Three ways to hold the same couplings, behind the interface in form.pxd."""
