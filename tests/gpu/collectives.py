"""Two NCCL ranks on one GPU, for torchrun. Each kind of call has a size of its own."""

import os
import signal

STEPS = 5
REDUCED, SENT, EXCHANGED, GATHERED, NON_BLOCKING = 1000, 2000, 3000, 4000, 5000


def main():
    signal.alarm(60)
    rank = int(os.environ["RANK"])
    os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    import torch
    import torch.distributed as dist

    def tensor(size):
        return torch.zeros(size, dtype=torch.uint8, device="cuda")

    dist.init_process_group("nccl", device_id=torch.device("cuda:0"))
    split = dist.new_group([0, 1])
    options = dist.ProcessGroupNCCL.Options()
    options.config.blocking = 0
    non_blocking = dist.new_group([0, 1], pg_options=options)
    for _ in range(STEPS):
        dist.all_reduce(tensor(REDUCED))  # mark: all-reduce
        (dist.recv if rank else dist.send)(tensor(SENT), 1 - rank)
        for request in dist.batch_isend_irecv([dist.P2POp(call, tensor(EXCHANGED), 1 - rank)
                                               for call in (dist.isend, dist.irecv)]):
            request.wait()
        dist.all_gather_into_tensor(tensor(2 * GATHERED), tensor(GATHERED), group=split)
        dist.all_reduce(tensor(NON_BLOCKING), group=non_blocking)
        torch.cuda.synchronize()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
