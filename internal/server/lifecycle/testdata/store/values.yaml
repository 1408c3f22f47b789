# One of the sandbox's pod states.
state: running
# Adds the claim RELEASE-CLAIM and mounts it. existingClaim only mounts one.
claim: ""
existingClaim: ""
storageClass: null
# Adds the StatefulSet RELEASE-SET, with a claim template and a retention policy.
set: ""
replicas: 1
retention: {}
# "random" is made anew by each render, and "stable" is looked up.
password: ""
extra: []
