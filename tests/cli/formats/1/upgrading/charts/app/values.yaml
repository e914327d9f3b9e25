# Values.
replicas: 1
<<<<<<< patches/tag.diff
tag: ours
||||||| old upstream 1.0.0
tag: v1
=======
tag: v2
>>>>>>> new upstream 2.0.0
port: 80
