# Values.
replicas: 1
tag: ours
port: 80
