# More than the quota allows.
cpu: 6
