# The manifests to deploy.
objects: []
