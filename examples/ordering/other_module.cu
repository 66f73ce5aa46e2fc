// A module of its own for trouble.cu, with data, which CUDA loads at the kernel's first launch.
__device__ unsigned launches = 1;

__global__ void in_other_module(unsigned *word)
{
    *word = launches++;
}
