port: 80
workers: 2
sites: []
