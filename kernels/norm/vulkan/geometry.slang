// Where the elements of a group or a channel lie, for the kernels that take any shape.
module geometry;

public struct Member {
    public int64_t offset, channel;
}

/// A group is `runs` runs of consecutive elements, `pitch` apart. A step divides nothing, as that is slow in 64 bits.
public struct Walk {
    public int64_t start, pitch, run, runs, firstChannel;
    public bool channelsLast;
    public int64_t outer, inner, outerStep, innerStep;

    public bool isInside() { return outer < runs; }
    public Member member() { return {start + outer * pitch + inner, firstChannel + (channelsLast ? inner : outer)}; }

    [mutating] public void step() {
        inner += innerStep;
        outer += outerStep + (inner >= run ? 1 : 0);
        if (inner >= run) inner -= run;
    }
}

public struct Geometry {
    public int64_t samples, channels, spatial, groups;
    public int channelsLast;
    public uint formBits;
    public int lanes;  // The threads of a team.

    public int64_t groupSize() { return channels / groups * spatial; }

    /// Every `lanes`-th element of a group, from element `first` on. There is none past the last group.
    public Walk walk(int64_t group, int64_t first) {
        const int64_t groupChannels = channels / groups;
        const int64_t firstChannel = group % groups * groupChannels;
        const int64_t run = channelsLast != 0 ? groupChannels : spatial;
        const int64_t runs = channelsLast != 0 ? spatial : groupChannels;
        return Walk(offset(group / groups, firstChannel, 0), channelsLast != 0 ? channels : spatial, run,
                    group < samples * groups ? runs : 0, firstChannel, channelsLast != 0, first / run, first % run,
                    lanes / run, lanes % run);
    }

    public int64_t offset(int64_t sample, int64_t channel, int64_t position) {
        return channelsLast != 0 ? (sample * spatial + position) * channels + channel
                                 : (sample * channels + channel) * spatial + position;
    }
}
