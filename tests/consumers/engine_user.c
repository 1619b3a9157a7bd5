float engine_silu(float x);

int main(void) { return engine_silu(1) > 0.73105F && engine_silu(1) < 0.73106F ? 0 : 1; }
