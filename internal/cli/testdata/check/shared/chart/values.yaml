cpu: 1
phrase: none
