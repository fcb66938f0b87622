// Where the elements of a group or a channel lie, for the kernels that take any shape.
module geometry;

public struct Member {
    public int64_t offset, channel;
}

public struct Geometry {
    public int64_t samples, channels, spatial, groups;
    public int channelsLast;
    public uint formBits;
    public int lanes;  // The threads of a team.

    public int64_t groupSize() { return channels / groups * spatial; }

    /// A group's element `i`, in memory order.
    public Member member(int64_t group, int64_t i) {
        const int64_t groupChannels = channels / groups;
        // The group is `groupSize() / run` runs of consecutive elements.
        const int64_t run = channelsLast != 0 ? groupChannels : spatial;
        const int64_t outer = i / run;
        const int64_t inner = i - outer * run;
        const int64_t channel = group % groups * groupChannels + (channelsLast != 0 ? inner : outer);
        return {offset(group / groups, channel, channelsLast != 0 ? outer : inner), channel};
    }

    public int64_t offset(int64_t sample, int64_t channel, int64_t position) {
        return channelsLast != 0 ? (sample * spatial + position) * channels + channel
                                 : (sample * channels + channel) * spatial + position;
    }
}
