app:
  port: 8080
  sites:
    - docs.example.org
    - shop.example.org
