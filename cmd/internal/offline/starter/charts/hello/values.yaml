greeting: Hello
replicas: 1
image: nginxinc/nginx-unprivileged:stable-alpine
