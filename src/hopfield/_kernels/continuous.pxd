# What the kernels for real-valued patterns work on.

from libc.stdint cimport int32_t, uint8_t


cdef enum:
    PATTERNS_TOGETHER = 4  # the most in one call for exact similarities or a blend
    BLOCK = 32  # patterns that are screened together

# A block holds four bytes of each pattern, then the next four of each, and so on; then this.
cdef struct BlockNotes:  # of a pattern x, which is close to y = scale * its bytes
    float scale[BLOCK]
    float error[BLOCK]  # at least |x - y|
    float square[BLOCK]  # y @ y
    int32_t total[BLOCK]  # of the bytes

cdef struct Quantised:
    double error, square, total  # as above

cdef struct ByteCue:  # a cue q, which is close to scale * (bytes - zero)
    uint8_t* bytes  # padded to four
    uint8_t* known  # NULL if all are, or if that does not matter
    int32_t zero
    float scale, error, square
    bint euclidean

cdef struct Reference:  # a cue q, seen from one pattern r
    Py_ssize_t size
    int width  # the patterns are float32 or float64
    double unit  # the patterns are multiplied by this
    double* pattern  # r
    double* pull  # q - r, or q under "dot"; zero where unknown
    double curvature  # 1/2, or zero under "dot"
    double* curvatures  # the same, but zero where unknown; NULL if all are known


cdef inline Py_ssize_t block_bytes(Py_ssize_t size) noexcept nogil:
    """Before the notes."""
    return (size + 3) // 4 * 4 * BLOCK
