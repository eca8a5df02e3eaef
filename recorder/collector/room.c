#include "recorder/collector/room.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

enum {
    /* The file takes this part of the space that would be free without it. */
    DISK_ONE_IN = 4,
    /* Shrinking passes through the journal, so it is done a little at each commit. */
    MOST_SHRINKAGE = 8 << 20,
};

struct gm_room gm_room_of(int64_t max_size, int64_t size, int64_t free_bytes)
{
    struct gm_room room = {max_size, max_size, GM_LIMIT_MAX_SIZE};
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0) {
        /* The journal is under the limit too, and can be a little larger than the file. */
        uint64_t most = limit.rlim_cur / 16 * 15;
        if (most < (uint64_t)max_size)
            room = (struct gm_room){(int64_t)most, (int64_t)most, GM_LIMIT_FILE_SIZE};
    }
    if (free_bytes == GM_UNKNOWN)
        return room;
    int64_t share = (size + free_bytes) / DISK_ONE_IN;
    share = GM_MAX(share, size - GM_MIN(free_bytes / DISK_ONE_IN, MOST_SHRINKAGE));
    return share < room.wanted ? (struct gm_room){room.most, share, GM_LIMIT_DISK} : room;
}

int64_t gm_free_disk_bytes(const char *path)
{
    struct statvfs disk;
    /* Some network and FUSE file systems report nothing, and others no end. */
    if (statvfs(path, &disk) != 0 || !disk.f_blocks || !disk.f_frsize)
        return GM_UNKNOWN;
    return (int64_t)(GM_MIN(disk.f_bavail, (uint64_t)GM_MAX_SIZE / disk.f_frsize) * disk.f_frsize);
}
