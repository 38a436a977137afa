# People edit this file; the tool that makes clusters writes generated.json.
east-1: {wave: early}
