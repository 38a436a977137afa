needs: [gateway]
size: 1
