[ "$(./greet Ada)" = "Hello, Ada!" ]
