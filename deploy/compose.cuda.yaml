# docker compose --file compose.yaml --file compose.cuda.yaml up --detach
services:
  edgewatch:
    image: edgewatch:cuda
    build:
      dockerfile: deploy/Dockerfile.cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu, compute, utility, video]}
